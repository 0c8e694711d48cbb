"""`python -m visword`"""

from .pipeline.cli import main

main()
