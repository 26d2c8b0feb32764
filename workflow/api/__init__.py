"""The public functions, each the one declaration of its command's options.

The command line takes names, types and defaults from the signature. From `Args:` it takes the help, the order
and, in brackets, the placeholder for the value. `--help` imports these modules, so whatever loads NumPy or
pydantic is imported inside the functions.
"""
