# Graph classification on MUTAG, in plain GraphGym. PyG downloads it to datasets/MUTAG/raw.
tensorboard_agg: False
metric_best: auc
dataset:
  format: tu_split
  name: MUTAG
  dir: datasets
  task: graph
  transductive: False
  split: [0.8, 0.1, 0.1]
train:
  batch_size: 32
  eval_period: 1
model:
  type: gnn
gnn:
  layer_type: mdgram_nn4g # any name in docs/layers.md
  stage_type: mdgram_stack
  head: mdgram_nn4g # or mdgram_dcnn, mdgram_dgc, graph
  layers_mp: 3
  layers_post_mp: 1
  dim_inner: 32
  l2norm: False
optim:
  base_lr: 0.01
  max_epoch: 50
