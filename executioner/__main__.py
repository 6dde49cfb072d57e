from executioner.cli.main import main

raise SystemExit(main())
