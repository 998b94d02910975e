\name{cc_recalibrate}
\alias{cc_recalibrate}
\title{Refit a Model's Intercept, or Its Slope Too, to New People}
\description{
The odds ratios keep their proportions. Validating the new model on the same people cannot test what was refitted,
and the result says so.
}
\usage{
cc_recalibrate(model, design, ..., data = NULL, slope = FALSE, outcome = NULL)
}
\arguments{
\item{model}{A finished model: see \code{\link{cc_published}}. For a fit, give \code{cc_model(fit, its_design)}.}
\item{design, data}{The new people, and how they were drawn. A survey design is both.}
\item{\dots}{\code{case_value}, \code{counts}, \code{not_missing}, \code{all_rows} and the options of follow-up, as in
\code{\link{cc_validate}}.}
\item{slope}{\code{TRUE} also refits the calibration slope.}
\item{outcome}{The outcome's column, or a \code{Surv}, if the model does not name it.}
}
\value{A new \code{ccreport_model}.}
\examples{
if (cc_available()) withAutoprint({
  # An illustration: these coefficients and this prevalence are made up.
  model <- cc_published(c("(Intercept)" = -4, spontaneous = 1, induced = 0.5))
  cc_recalibrate(model, case_control(prevalence = 0.05), data = infert, outcome = "case")
})
}
