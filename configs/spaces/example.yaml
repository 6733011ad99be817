# MD-Gram and three baselines, with the same ranges. Each method searches the keys that it reads.
model.type: [mdgram, meta_graph, vgae_f, gnn]
optim.base_lr: {low: 0.0005, high: 0.05, log: true}
gnn.dim_inner: [16, 32, 64]
mdgram.finetune_lr: {low: 0.001, high: 0.1, log: true}
meta_graph.finetune_lr: {low: 0.001, high: 0.1, log: true}
vgae_f.finetune_lr: {low: 0.001, high: 0.1, log: true}
