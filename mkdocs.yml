site_name: mek
site_description: Tag and classify text with several pretrained embeddings at once
site_dir: build/site
strict: true
exclude_docs: "*.py"

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false  # web fonts would load from another site
  features: [content.code.copy, navigation.footer, navigation.sections]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            extensions: [dataclasses, docs/public_api.py]
            filters: public
            heading_level: 3
            members_order: __all__
            merge_init_into_class: true
            docstring_section_style: list
            separate_signature: true
            show_bases: false
            show_root_toc_entry: false
            show_labels: false
            show_source: false
            show_submodules: true

nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - Guides:
      - guides/data.md
      - guides/train.md
      - guides/tag.md
      - guides/classify.md
      - guides/predict.md
      - guides/python.md
      - guides/label.md
      - guides/few-labels.md
      - guides/deploy.md
      - guides/accuracy.md
      - guides/vectors.md
      - guides/contextual.md
      - guides/update.md
      - guides/devices.md
      - guides/zoo.md
      - guides/keras.md
      - guides/crf.md
      - guides/migrate.md
      - guides/compare.md
      - guides/reproduce.md
  - Reference:
      - reference/commands.md
      - api.md
      - reference/data.md
      - reference/tools.md
      - reference/converting.md
      - reference/tokeniser.md
      - reference/vectors.md
      - reference/training.md
      - reference/recipes.md
      - reference/linear.md
      - reference/teaching.md
      - reference/prediction.md
      - reference/confidence.md
      - reference/serving.md
      - reference/exports.md
      - reference/model-folder.md
      - reference/contextual.md
      - reference/zoo.md
      - reference/layers.md
      - reference/crf.md
      - reference/analysis.md
      - reference/experiments.md
  - Results: results.md
  - Glossary: glossary.md
