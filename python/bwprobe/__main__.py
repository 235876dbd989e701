from bwprobe._executable import main

main()
