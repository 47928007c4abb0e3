site_name: umiak
docs_dir: ../docs
site_dir: ../build/site
use_directory_urls: false
hooks: [hooks.py]
watch: [../README.md, ../CHANGELOG.md, ../CONTRIBUTING.md]

strict: true
validation:
  absolute_links: warn
  anchors: warn
  omitted_files: warn
  unrecognized_links: warn

theme:
  name: material
  custom_dir: theme
  font: false # Its fonts would come from another host.
  favicon: icon.svg
  logo: icon.svg
  features: [content.code.copy, navigation.footer, navigation.prune, navigation.sections, navigation.tabs, toc.follow]
  palette:
    - { media: "(prefers-color-scheme: light)", scheme: default, primary: blue grey, accent: teal }
    - { media: "(prefers-color-scheme: dark)", scheme: slate, primary: blue grey, accent: teal }
extra_css: [manual.css]

plugins:
  - search:
      separator: '[\s\-,:=()\[\]._]+|(?!\b)(?=[A-Z][a-z])'

markdown_extensions:
  - attr_list
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true, toc_depth: 3 }

# hooks.py adds the API reference.
nav:
  - Manual:
      - Overview: README.md
      - Starting:
          - tutorial.md
          - moving.md
          - toolkits.md
          - Compatibility: compatibility.md
      - Training:
          - data.md
          - model.md
          - checkpoints.md
          - vision.md
          - tables.md
          - sparse.md
          - distributed.md
          - gpu.md
      - Serving:
          - export.md
          - inference.md
          - cpp.md
      - Programs:
          - static.md
          - fluid.md
          - operators.md
      - Tuning:
          - performance.md
          - fusion.md
          - profiling.md
          - environment.md
  - Project:
      - CHANGELOG.md
      - CONTRIBUTING.md
      - architecture.md
