"""The `ros-pcc` command. Each verb imports what it needs when it runs, so help is quick."""
