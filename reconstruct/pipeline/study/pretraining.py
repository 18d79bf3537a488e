"""The notes on what a pretrained model has already seen of a recipe's basins, and what it has not."""

from reconstruct.pipeline.study.study import Study


def note_pretraining(study: Study) -> None:
    """Note the basins whose scores are no independent test, and those unlike all that trained the model."""
    model, findings = study.recipe.model, study.findings
    for name, site in study.sites.items():
        tested = site.observed.within(site.split.test) if site.split.test else site.observed[:0]
        if len(tested) and (pretrained := model.pretrained_years(site.basin)):
            if share := tested.share_inside(pretrained):
                message = f"its gauge pretrained the model on {share:.0%} of its test days"
                findings.note(f"{message}, so its scores may be too high", name)
            elif site.ungauged:
                message = "other years of its gauge pretrained the model"
                findings.note(f"{message}, so a basin that never had a gauge may score lower", name)
        if differences := model.unlike_training(site.basin, site.forcing()):
            findings.note(
                f"it is unlike the basins that pretrained the model: {'; '.join(differences)}", name
            )
