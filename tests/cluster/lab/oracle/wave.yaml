_target_: lab.Wave
halt_at: null
seconds: 0.0
