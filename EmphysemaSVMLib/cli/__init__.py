"""The `emphysema-svm` command, one file per subcommand."""
