"""Let tasks decode Parquet with pyarrow, which is several times faster than receiving the rows from the JVM.

It applies only where the rows are certain to be Spark's: plain columns of plain types, chosen, renamed or filtered.
"""
