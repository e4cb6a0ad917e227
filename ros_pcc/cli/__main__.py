import sys

from ros_pcc.cli.main import main

sys.exit(main())
