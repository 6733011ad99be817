"""Link-prediction methods behind one interface: meta-train, adapt, score."""
