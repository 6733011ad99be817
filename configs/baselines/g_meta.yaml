# G-META: prototypes of local subgraphs under first-order MAML.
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
  type: g_meta
  loss_fun: mdgram_link
gnn:
  dim_inner: 32
optim:
  base_lr: 0.005
  scheduler: none
  max_epoch: 30
