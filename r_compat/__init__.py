"""The R package, shipped inside the wheel as `ccreport_r`."""
