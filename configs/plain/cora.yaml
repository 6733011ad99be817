# Node classification on Cora, in plain GraphGym. PyG downloads it to datasets/Cora/Cora/raw.
tensorboard_agg: False
dataset:
  format: PyG
  name: Cora
  dir: datasets
  task: node
train:
  eval_period: 1
model:
  type: gnn
gnn:
  layer_type: gcnconv # any name in docs/layers.md
  stage_type: mdgram_stack # needed by DropEdge and the readouts
  layers_mp: 2
  layers_post_mp: 1
  dim_inner: 64
  batchnorm: False
  l2norm: False
  dropout: 0.5
gnn_layer:
  drop_edge: 0.2
optim:
  base_lr: 0.01
  max_epoch: 100
