"""The work behind each command, and the only layer that knows all the others.

- What a user says: `recipe`, `recipe_file`, `workspace`.
- Running work once: `stages`, on `cache`, `digests`, `codec`, `workers` and `progress`.
- What every command starts from: `study`, on `inputs` and `splits`.
- Fitting: `fitting` decides what is due; `training`, `tasks`, `series`, `skill` and `saved` do it.
- Results: `packing`, `provenance` and `publishing` make a release, and `folders` holds the others.

Every other module is one command's own, and is named after it.
"""
