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
          - quickstart.md
          - recipe.md
      - Inputs:
          - fetch.md
          - inputs.md
          - gauge-checks.md
          - basins.md
          - forcing.md
          - products.md
          - ungauged.md
      - Releases:
          - report.md
          - read.md
          - release.md
          - regenerate.md
          - cluster.md
      - Further studies:
          - forecast.md
          - baseflow.md
          - projections.md
          - swat.md
          - compare.md
          - sensitivity.md
          - extend.md
  - Methods:
      - Inputs:
          - band-weather.md
          - delineation.md
      - Models:
          - models.md
          - model-card.md
          - glaciers.md
          - correction.md
          - swat-engine.md
          - papers.md
      - Results:
          - uncertainty.md
          - filling.md
          - extremes.md
          - analysis.md
          - scores.md
      - Tests:
          - skill.md
          - break-detection.md
          - forecast-skill.md
          - projection-skill.md
          - dream.md
          - benchmarks.md
  - Reference:
      - reference/keys.md
      - reference/commands.md
      - reference/python.md
      - reference/format.md
      - reference/tables.md
      - reference/algorithms.md
      - architecture.md
  - Glossary: glossary.md
