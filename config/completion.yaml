# The defaults. Copy this file, and pass the copy as config_file:=...
# topic, preset, max_range, seed, single_scan and min_confidence can be set while the node runs.
/**:
  ros__parameters:
    # The PointCloud2 topic to read. Empty: the only one on offer.
    topic: ""
    # The odometry frame. TF hangs it below the sensor's frame, so give it a name nothing else has.
    odom_frame: pcc_odom
    # balanced, fast (a smaller network, renewed less often) or paper (the paper's sampling).
    preset: balanced
    # auto (CUDA if there is one), cpu, cuda or cuda:N.
    device: auto
    # A file from `ros-pcc train scene`. Empty: the shipped weights, which are non-commercial.
    weights: ""
    # Metres out to which points are added, up to 200. 0: the preset's range.
    max_range: 0.0
    # Seed of the sampling noise.
    seed: 0
    # true: complete each scan alone, with no memory and no temporal fusion.
    single_scan: false
    # Leave out added points that are rated lower, from 0 to 1.
    min_confidence: 0.0
    # A file from `ros-pcc train objects`. Empty: the shipped weights, which are non-commercial.
    object_weights: ""
    # Diffusion steps for an object.
    object_steps: 10
