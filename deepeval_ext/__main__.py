from deepeval_ext.cli import main

main()
