# MD-Gram+, this project's extension, on four generated domains. docs/config.md lists every key.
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
  type: mdgram_plus
  loss_fun: mdgram_link
optim:
  base_lr: 0.005
  scheduler: none
  max_epoch: 30
mdgram_plus: # the groups of signals, and the gate
  paths: True
  spectrum: True
  features: True
  manifold: True
  kernels: True
  ridge: True
  lookalikes: True
  gating: True
