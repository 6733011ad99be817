# Graph-BERT on Cora's public split, with values chosen on the validation nodes.
tensorboard_agg: False
dataset:
  format: PyG
  name: Cora
  dir: datasets
  task: node
train:
  eval_period: 1
model:
  type: graph_bert
gnn:
  layers_mp: 2 # transformer layers
  layers_post_mp: 1
  dim_inner: 32
  att_heads: 2
  dropout: 0.7
graph_bert:
  context: 15
  feature_dropout: 0.6
  pretrain_steps: 250
optim:
  base_lr: 0.003
  weight_decay: 0.03
  scheduler: none
  max_epoch: 80
