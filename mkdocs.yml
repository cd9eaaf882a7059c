site_name: fourfold
site_description: How good is a binary classifier, really?
use_directory_urls: false # so that the built site also opens from disk
hooks: [docs/site_hooks.py]
exclude_docs: |
  *.py
  __pycache__/
theme:
  name: readthedocs
  highlightjs: false # it would be fetched from a CDN
  navigation_depth: 2
extra_css: [site.css]
markdown_extensions:
  - toc:
      slugify: !!python/name:markdown.extensions.toc.slugify_unicode
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Home: index.md
  - 日本語: index.ja.md
  - The app: app.md
  - Tutorials:
      - A diagnostic study: tutorial-study.md
      - 診断精度研究: tutorial-study.ja.md
      - A model's release: tutorial-release.md
      - An automatic judge: tutorial-judge.md
  - Your data:
      - input.md
      - preparing-data.md
      - joining.md
      - designs.md
      - large-data.md
  - Analyses:
      - reading-a-report.md
      - choosing-a-metric.md
      - operating-points.md
      - segments.md
      - labels.md
      - pooling.md
      - thresholds.md
      - calibration.md
      - gate.md
      - monitoring.md
      - planning.md
  - Output:
      - output.md
      - figures.md
      - reporting.md
  - Reference:
      - commands.md
      - python.md
      - metrics.md
      - methods.md
      - analysis-methods.md
      - switching.md
  - The project:
      - evidence.md
      - performance.md
      - architecture.md
      - examples.md
      - Licence: licence.md
