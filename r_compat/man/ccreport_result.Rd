\name{ccreport_result}
\alias{ccreport_result}
\alias{print.ccreport_result}
\alias{summary.ccreport_result}
\alias{as.data.frame.ccreport_result}
\alias{coef.ccreport_result}
\alias{plot.ccreport_result}
\alias{tidy.ccreport_result}
\alias{glance.ccreport_result}
\title{The Result of a Validation}
\description{
\code{print} gives the findings in words with the main numbers, and \code{summary} adds the coefficients and any
further tables. \code{as.data.frame} gives a row for each statistic of each group, and \code{tidy} the same under
broom's names. \code{glance} gives the main numbers in one row.
}
\usage{
\method{print}{ccreport_result}(x, ...)
\method{summary}{ccreport_result}(object, ...)
\method{as.data.frame}{ccreport_result}(x, row.names = NULL, optional = FALSE, ...)
\method{coef}{ccreport_result}(object, ...)
\method{plot}{ccreport_result}(x, which = c("calibration", "tails", "roc", "decision"), ...)
\method{tidy}{ccreport_result}(x, component = c("statistics", "coefficients"), ...)
\method{glance}{ccreport_result}(x, ...)
}
\arguments{
\item{x, object}{What \code{\link{cc_validate}} returned.}
\item{row.names, optional}{As for \code{\link{as.data.frame}}.}
\item{which}{The figure to draw.}
\item{component}{The table to give.}
\item{\dots}{For \code{plot}, arguments of \code{\link{plot.default}}, such as \code{main} and \code{xlim}.}
}
\value{
A result is a list that holds no individual's row, and can be kept with \code{\link{saveRDS}}.
\item{statistics}{The long table. For a test, \code{estimate} is its statistic. What cannot be computed is
  \code{NA}, with the reason in \code{note}.}
\item{coefficients}{Those of the fit to the sample, before any correction of the intercept.}
\item{tests}{Each test of fit, as an \code{htest}.}
\item{notes}{Limits and warnings, the weightiest first.}
\item{tables, curves}{The report's tables, and the points of the figures, as data frames.}
\item{cross_check}{The \code{status} of the R check, its \code{comparisons}, and what was \code{not_checked}.}
\item{seed}{The seed that was used.}
\item{json}{The result as the command and Python store it.}
}
\examples{
if (cc_available()) withAutoprint({
  result <- cc_validate(
    cbind(ncases, ncontrols) ~ agegp + alcgp, case_control(prevalence = 0.003),
    data = esoph, r_check = FALSE
  )
  head(as.data.frame(result)[c("statistic", "estimate", "lower", "upper")])
  coef(result)
  plot(result, "roc", main = "Oesophageal cancer")
})
}
