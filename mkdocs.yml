# The manual as a site: `python -m zensical build --clean`, with the extra `docs`.
site_name: streamflow-reconstruct
site_description: Century-long streamflow archives from reanalysis grids and short gauge records
site_dir: build/site
# The built pages also open from a disk.
use_directory_urls: false
strict: true

theme:
  name: material
  font: false  # no web fonts
  icon: {logo: material/waves}
  palette: {primary: blue grey, accent: blue}
  features: [navigation.tabs, navigation.sections, navigation.footer, content.code.copy, search.highlight]
extra_css: [style.css]

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            extensions: [scripts/signatures.py]
            docstring_style: numpy
            docstring_section_style: list
            # Types stand in the signatures, and need not be repeated in the docstrings.
            docstring_options: {warnings: false}
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            separate_signature: true
            line_length: 90
            members_order: source

markdown_extensions:
  - scripts.reference:Reference
  - attr_list
  - def_list
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - How-to guides:
      - Start:
          - how-to/example.md
          - how-to/recipe.md
      - Inputs:
          - how-to/fetch.md
          - how-to/gauges.md
          - how-to/gauge-checks.md
          - how-to/basins.md
          - how-to/forcing.md
          - how-to/products.md
          - how-to/ungauged.md
      - Releases:
          - how-to/report.md
          - how-to/use-the-series.md
          - how-to/publish.md
          - how-to/update.md
          - how-to/cluster.md
      - Further studies:
          - how-to/forecast.md
          - how-to/baseflow.md
          - how-to/projections.md
          - how-to/swat.md
          - how-to/compare.md
          - how-to/sensitivity.md
          - how-to/extend.md
  - Methods:
      - Inputs:
          - methods/band-weather.md
          - methods/delineation.md
      - Models:
          - methods/models.md
          - methods/model-card.md
          - methods/glaciers.md
          - methods/correction.md
          - methods/swat-engine.md
          - methods/papers.md
      - Results:
          - methods/uncertainty.md
          - methods/filling.md
          - methods/extremes.md
          - methods/trends.md
          - methods/grades.md
      - Tests:
          - methods/skill.md
          - methods/break-detection.md
          - methods/forecast-skill.md
          - methods/projection-skill.md
          - methods/dream.md
          - methods/speed.md
  - Reference:
      - reference/keys.md
      - reference/commands.md
      - reference/python.md
      - reference/format.md
      - reference/tables.md
      - reference/algorithms.md
      - reference/architecture.md
  - Glossary: glossary.md
