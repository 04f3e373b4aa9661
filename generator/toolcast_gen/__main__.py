from toolcast_gen.cli import main

main(prog_name="toolcast")
