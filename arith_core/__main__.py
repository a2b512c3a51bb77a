from arith_core.cli import main

main()
