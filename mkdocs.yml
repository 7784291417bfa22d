site_name: tensor_metrics
site_description: Exact, fast BLEU, ROUGE and their relatives on token-ID tensors, as TorchMetrics modules
# The site works from a folder, without a server or a network.
use_directory_urls: false
hooks: [tools/site_hooks.py]
plugins: [search]
extra_css: [style.css]
exclude_docs: pictures/*.json

theme:
  name: material
  font: false
  features: [navigation.sections, navigation.footer, content.code.copy]
  palette: {primary: blue grey}

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

not_in_nav: benchmarks.md
nav:
  - Home: index.md
  - Guide:
      - guide/first-steps.md
      - guide/lightning.md
      - guide/trainer.md
      - guide/rewards.md
      - guide/tasks.md
      - guide/reporting.md
      - guide/custom.md
      - guide/switching.md
  - Reference:
      - Calls and options:
          - reference/api/index.md
          - reference/api/options.md
          - reference/api/classes.md
          - reference/api/functions.md
          - reference/api/rewards.md
          - reference/api/evaluation.md
          - reference/api/scores.md
      - reference/metrics.md
      - reference/input.md
      - reference/text.md
      - reference/training.md
      - reference/rewards.md
      - reference/custom.md
      - reference/other-tools.md
      - reference/limits.md
      - reference/performance.md
  - Notebooks:
      - notebooks/lightning_fine_tuning.md
      - Generated ROUGE in SFTTrainer: notebooks/sft_generated_rouge.md
      - notebooks/grpo_reward.md
      - notebooks/comparing_systems.md
  - Project:
      - design.md
      - contributing.md
      - changelog.md
