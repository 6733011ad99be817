# Every setting of the linear GAE but the cap on an update's edges. The first trial is its defaults.
model.type: [linear_gae]
linear_gae.lr: {low: 0.0001, high: 0.01, log: true}
linear_gae.scalar_lr: {low: 0.005, high: 0.5, log: true}
linear_gae.dim: [128, 256, 512]
linear_gae.mask: {low: 0.1, high: 0.7}
