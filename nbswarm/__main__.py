from nbswarm.cli import main

main()
