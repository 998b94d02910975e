"""The works that the Methods section may cite, each under the words that cite it."""

REFERENCES = {
    "Austin and Steyerberg 2019": (
        "Austin PC, Steyerberg EW (2019). The Integrated Calibration Index (ICI) and related metrics for "
        "quantifying the calibration of logistic regression models. Statistics in Medicine 38:4051-4065."
    ),
    "Binder 1983": (
        "Binder DA (1983). On the variances of asymptotically normal estimators from complex surveys. "
        "International Statistical Review 51:279-292."
    ),
    "Borgan et al. 2000": (
        "Borgan O, Langholz B, Samuelsen SO, Goldstein L, Pogoda J (2000). Exposure stratified case-cohort "
        "designs. Lifetime Data Analysis 6:39-58."
    ),
    "Brier 1950": (
        "Brier GW (1950). Verification of forecasts expressed in terms of probability. Monthly Weather "
        "Review 78:1-3."
    ),
    "Collins et al. 2024": (
        "Collins GS, Moons KGM, Dhiman P, et al. (2024). TRIPOD+AI statement: updated guidance for reporting "
        "clinical prediction models that use regression or machine learning methods. BMJ 385:e078378."
    ),
    "Cox 1958": (
        "Cox DR (1958). Two further applications of a model for binary regression. Biometrika 45:562-565."
    ),
    "DeLong et al. 1988": (
        "DeLong ER, DeLong DM, Clarke-Pearson DL (1988). Comparing the areas under two or more correlated "
        "receiver operating characteristic curves: a nonparametric approach. Biometrics 44:837-845."
    ),
    "Firth 1993": "Firth D (1993). Bias reduction of maximum likelihood estimates. Biometrika 80:27-38.",
    "Harrell et al. 1996": (
        "Harrell FE, Lee KL, Mark DB (1996). Multivariable prognostic models: issues in developing models, "
        "evaluating assumptions and adequacy, and measuring and reducing errors. Statistics in Medicine "
        "15:361-387."
    ),
    "Holm 1979": (
        "Holm S (1979). A simple sequentially rejective multiple test procedure. Scandinavian Journal of "
        "Statistics 6:65-70."
    ),
    "Hosmer and Lemeshow 1980": (
        "Hosmer DW, Lemeshow S (1980). Goodness of fit tests for the multiple logistic regression model. "
        "Communications in Statistics, Theory and Methods 9:1043-1069."
    ),
    "Lee et al. 2012": (
        "Lee SH, Goddard ME, Wray NR, Visscher PM (2012). A better coefficient of determination for genetic "
        "profile analysis. Genetic Epidemiology 36:214-224."
    ),
    "Prentice and Pyke 1979": (
        "Prentice RL, Pyke R (1979). Logistic disease incidence models and case-control studies. "
        "Biometrika 66:403-411."
    ),
    "Rao and Scott 1984": (
        "Rao JNK, Scott AJ (1984). On chi-squared tests for multiway contingency tables with cell "
        "proportions estimated from survey data. Annals of Statistics 12:46-60."
    ),
    "Samuelsen 1997": (
        "Samuelsen SO (1997). A pseudolikelihood approach to analysis of nested case-control studies. "
        "Biometrika 84:379-394."
    ),
    "Song et al. 2015": (
        "Song M, Kraft P, Joshi AD, Barrdahl M, Chatterjee N (2015). Testing calibration of risk models at "
        "extremes of disease risk. Biostatistics 16:143-154."
    ),
    "Spiegelhalter 1986": (
        "Spiegelhalter DJ (1986). Probabilistic prediction in patient management and clinical trials. "
        "Statistics in Medicine 5:421-433."
    ),
    "Stukel 1988": (
        "Stukel TA (1988). Generalized logistic models. Journal of the American Statistical Association "
        "83:426-431."
    ),
    "Vickers and Elkin 2006": (
        "Vickers AJ, Elkin EB (2006). Decision curve analysis: a novel method for evaluating prediction "
        "models. Medical Decision Making 26:565-574."
    ),
    "Windmeijer 1990": (
        "Windmeijer FAG (1990). The asymptotic distribution of the sum of weighted squared residuals in "
        "binary choice models. Statistica Neerlandica."
    ),
}
