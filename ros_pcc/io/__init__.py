"""PointCloud2 layouts, cloud files, KITTI folders and bags."""
