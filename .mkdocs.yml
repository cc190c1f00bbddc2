# mkdocs build --strict -f .mkdocs.yml
site_name: splinefit
use_directory_urls: false  # so that the built pages also work as files
exclude_docs: "*.py"

theme:
  name: readthedocs
  highlightjs: false  # it would be fetched from another site
  navigation_depth: 3
extra_css: [manual.css]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight: {noclasses: true}
  - pymdownx.superfences

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_section_style: list
            extensions: [docs/grouped_parameters.py]
            filters: ["!^_"]
            heading_level: 3
            inherited_members: true
            show_bases: false
            show_root_heading: true
            show_root_full_path: false
            show_source: false

nav:
  - index.md
  - from-r.md
  - Fitting:
      - formulas.md
      - terms.md
      - shapes.md
      - families.md
      - distributions.md
      - classes.md
      - survival.md
      - dependent-rows.md
      - time-series.md
      - lags.md
      - data.md
      - backfitting.md
      - smoothers.md
  - Results:
      - summary.md
      - plots.md
      - predictions.md
      - questions.md
      - effects.md
      - diagnostics.md
      - selection.md
      - validation.md
  - Workflow:
      - saving.md
      - scikit-learn.md
      - dask.md
  - Worked examples:
      - analysis.md
      - bikeshare.md
      - longitudinal.md
      - growth-chart.md
      - isl-lab.md
      - isl-comparisons.md
      - esl.md
  - Evidence:
      - performance.md
      - agreement.md
      - coverage.md
  - Reference:
      - methods.md
      - limits.md
      - upgrading.md
      - reference.md
      - contributing.md
