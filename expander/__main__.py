from expander.cli import main

main(prog_name="priority-expander")
