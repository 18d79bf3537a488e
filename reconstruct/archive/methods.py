"""How a release was made: as its manifest says or, where that is silent, as far as its recipe shows."""

from reconstruct.archive.manifest import InputCredit, Methods
from reconstruct.archive.published import Published
from reconstruct.core.credits import Credit


def methods_of(release: Published) -> Methods:
    """Give a release's paragraph of methods and its credits, whatever its format."""
    manifest = release.description
    if manifest.methods:
        return manifest.methods
    files = [source["file"] for sources in manifest.recipe.get("forcing", {}).values() for source in sources]
    model = manifest.recipe.get("model", {}).get("kind", "of the recipe")
    paragraph = f"Discharge was simulated with the model {model} of streamflow-reconstruct."
    return Methods(paragraph, [InputCredit("weather", Credit(name=file)) for file in dict.fromkeys(files)])
