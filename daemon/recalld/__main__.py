from recalld.cli.main import main

main()
