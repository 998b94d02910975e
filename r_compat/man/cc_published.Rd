\name{cc_published}
\alias{cc_published}
\alias{cc_model}
\alias{cc_load_model}
\title{A Finished Model, from a Paper, a Fit or a File}
\description{
\code{cc_published} makes a model from printed coefficients, \code{cc_model} from a fit and its design, and
\code{cc_load_model} from a model file or a polygenic scoring file. A finished model knows the scale of its
intercept, so it is never corrected twice.
}
\usage{
cc_published(coefficients, ..., levels = NULL, covariance = NULL,
  family = NULL, design = NULL, case_share = NULL, exponentiated = NULL,
  baseline_survival = NULL, mean_score = NULL, horizon = NULL)

cc_model(x, design, ..., data = NULL)

cc_load_model(file, min_matched = NULL)
}
\arguments{
\item{coefficients}{A numeric vector, named as \code{\link{coef}} would name it.}
\item{levels}{A named list: the levels of each categorical variable, the reference first.}
\item{covariance}{Of the coefficients, in their order or with their names. Without it, risks have no intervals.}
\item{family}{\code{"multiplicative"} (logistic, the default), \code{"additive"} or \code{"probit"}.}
\item{design}{For \code{cc_model}, how the fit's sample was drawn. For \code{cc_published}, give it only if the
intercept is that of a case-control sample, not yet corrected.}
\item{case_share}{With a prevalence in that \code{design}: the share of cases in the sample.}
\item{exponentiated}{Whether the values are odds ratios, with the baseline odds as the intercept. It must be given
where they look so. \code{covariance} is always that of the logarithms.}
\item{baseline_survival, mean_score, horizon}{For a Cox model, give all three. Its risk by the horizon is
\code{1 - baseline_survival^exp(score - mean_score)}.}
\item{x, data}{A fit or a formula, and its data, as in \code{\link{cc_validate}}. The command must be able to read its
formula, as for \code{\link{cc_save_model}}.}
\item{\dots}{For \code{cc_model}, the options of a fit, as in \code{\link{cc_validate}}. \code{cc_published} takes none.}
\item{file}{The path of a model file, or of a scoring file.}
\item{min_matched}{For a scoring file: the least share of its variants to find, 0.75 by default.}
}
\value{
A \code{ccreport_model}, which holds nobody's row. \code{\link{cc_population_risk}}, \code{\link{cc_calibrate}},
\code{\link{cc_contrast}} and \code{\link{cc_save_model}} take it with no design. \code{\link{cc_validate}} and
\code{\link{cc_recalibrate}} take it with new people as \code{data}, and their design. It can be in \code{compare}.
}
\examples{
if (cc_available()) withAutoprint({
  # An illustration: these coefficients are made up.
  model <- cc_published(c("(Intercept)" = -5.5, age = 0.04, smokeryes = 0.7),
    levels = list(smoker = c("no", "yes")))
  cc_population_risk(model, newdata = data.frame(age = 60, smoker = c("no", "yes")))
})
}
