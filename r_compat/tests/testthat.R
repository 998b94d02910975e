library(testthat)
library(ccreport)

test_check("ccreport")
