from executioner.cli.main import command

command()
