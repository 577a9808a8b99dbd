"""`python -m gecflow`, the same as the `gecflow` command."""

from gecflow.cli.main import main

raise SystemExit(main())
