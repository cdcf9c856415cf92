from deepeval_ext.cli.app import main

main()
