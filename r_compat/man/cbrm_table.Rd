\name{cbrm_table}
\alias{cbrm_table}
\title{A CBRM-Style Table of Tests of Fit}
\description{
Fits the model under each family, and tests each fit. Where genotypes are missing, it does so for the complete
cases and for everyone. With \code{cohorts}, it does so with common effects and with each cohort's own.
}
\usage{
cbrm_table(x, design, ..., data = NULL, families = NULL, bootstrap = NULL,
           draws = NULL, seed = NULL)
}
\arguments{
\item{x, design, data, draws, seed}{A fit or a formula, and the rest as in \code{\link{cc_validate}}.}
\item{\dots}{\code{genotypes}, \code{cohorts}, \code{case_value} and \code{counts}, as in \code{\link{cc_validate}}.}
\item{families}{By default \code{c("multiplicative", "additive")}. There is also \code{"probit"}.}
\item{bootstrap}{So many refits add rows of p-values from the parametric bootstrap.}
}
\value{
A data frame of unadjusted p-values, with a row for each test and a column for each fit. Its attribute \code{fits}
has a row for each fit: its tail max statistic, whether its family is \code{selected} for having the smallest, and
a \code{remark} if it failed or met its boundary.
}
\examples{
if (cc_available()) {
  set.seed(1)
  study <- data.frame(rs1 = rbinom(2000, 2, 0.3), rs2 = rbinom(2000, 2, 0.4))
  study$case <- rbinom(2000, 1, plogis(-1 + 0.4 * study$rs1 + 0.3 * study$rs2))
  study$rs1[1:100] <- NA
  cbrm_table(case ~ 1, case_control(), data = study, genotypes = "rs*", draws = 999)
}
}
