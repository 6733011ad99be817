# Meta-Graph: MAML with a graph signature and GS-Gating.
tensorboard_agg: False
dataset:
  format: domains
  dir: datasets
  task: link_pred
train:
  mode: meta
  eval_period: 5
  ckpt_period: 1
model:
  type: meta_graph
  loss_fun: mdgram_link
gnn:
  layer_type: gcnconv
  dim_inner: 32
optim:
  base_lr: 0.005
  scheduler: none
  max_epoch: 30
