from recruit.cli.main import main

main()
