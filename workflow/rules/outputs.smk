def outputs_of(stage):
    """One NetCDF file, except for the tables and the figures, which also go into the report."""
    if stage.name == "tables":
        pages = report(
            directory(study.path("tables/html")),
            patterns=["{name}.html"],
            caption="../report/table.rst",
            category="Tables",
            labels={"table": "{name}"},
        )
        return [*study.tables, pages]
    if stage.name == "figures":
        return report(
            directory(stage.output),
            patterns=["{name}.png"],
            caption="../report/figure.rst",
            category="Figures",
            subcategory="{case}",
            labels={"figure": "{name}"},
        )
    return stage.output
