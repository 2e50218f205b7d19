from systolith.cli import main

main()
