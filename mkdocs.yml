# Zensical builds the site from this file, once tools/gather_site.py has filled docs_dir.
site_name: tensor_metrics
site_description: Exact, fast BLEU, ROUGE and their relatives on token-ID tensors, as TorchMetrics modules
# Links then work from a folder too, without a server.
use_directory_urls: false
docs_dir: build/docs
plugins: [search]
extra_css: [style.css]

theme:
  font: false
  features: [navigation.sections, navigation.footer, content.code.copy]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

validation: {invalid_links: true, invalid_link_anchors: true}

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
