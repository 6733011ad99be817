# Graph-BERT as a link predictor, pretrained and trained on each target graph alone.
tensorboard_agg: False
dataset:
  format: domains
  dir: datasets
  task: link_pred
train:
  mode: meta
model:
  type: graph_bert
  loss_fun: mdgram_link
gnn:
  layers_mp: 1 # transformer layers
  layers_post_mp: 1
  dim_inner: 32
  att_heads: 2
  dropout: 0.2
graph_bert:
  context: 7
optim:
  base_lr: 0.005
