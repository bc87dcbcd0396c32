format: jb-book
root: book/index
parts:
  - caption: The Dirichlet process
    chapters:
      - file: book/01_why_not_choose_k
      - file: book/02_dirichlet_distribution
      - file: book/03_dirichlet_process
      - file: book/04_three_constructions
      - file: book/05_properties_and_conjugacy
      - file: book/06_dp_mixtures
      - file: book/07_trusting_the_sampler
  - caption: Variational inference
    chapters:
      - file: book/08_variational_gaussian_mixture
      - file: book/09_variational_inference_in_motion
  - caption: Relations
    chapters:
      - file: book/10_relational_model
  - caption: Beyond the Dirichlet process
    chapters:
      - file: book/11_pitman_yor
      - file: book/12_hierarchical_dp
      - file: book/13_indian_buffet
  - caption: In practice
    chapters:
      - file: book/14_your_own_data
  - caption: Reference
    chapters:
      - file: book/reference/notation
      - file: book/reference/glossary
      - file: book/reference/library
      - file: book/reference/relational
      - file: book/reference/topics
      - file: book/reference/features
      - file: book/reference/api
      - file: book/reference/checks
      - file: book/reference/speed
      - file: book/reference/bibliography
