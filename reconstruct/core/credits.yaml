# The products that bring their own credit, by the name that a recipe's `credit` gives.
# {year} in an attribution is the year of the release.

# Weather
era5:
  name: ERA5
  citation: "Hersbach et al. (2020). The ERA5 global reanalysis. Q. J. R. Meteorol. Soc. 146, 1999-2049"
  url: 10.1002/qj.3803
  license: CC-BY-4.0
  attribution: &copernicus >-
    Contains modified Copernicus Climate Change Service information {year}. Neither the European Commission nor
    ECMWF is responsible for any use that may be made of the Copernicus information or data it contains.
era5-land:
  name: ERA5-Land
  citation: "Muñoz-Sabater et al. (2021). ERA5-Land: a state-of-the-art global reanalysis dataset for land applications. Earth Syst. Sci. Data 13, 4349-4383"
  url: 10.5194/essd-13-4349-2021
  license: CC-BY-4.0
  attribution: *copernicus
era5-or-land:
  name: ERA5 or ERA5-Land
  citation: "Copernicus Climate Change Service, Climate Data Store. The files do not show which of the two they hold"
  url: https://cds.climate.copernicus.eu
  license: CC-BY-4.0
  attribution: *copernicus
cera-20c:
  name: CERA-20C
  citation: "Laloyaux et al. (2018). CERA-20C: a coupled reanalysis of the twentieth century. J. Adv. Model. Earth Syst. 10"
  url: 10.1029/2018MS001273
isimip3a:
  name: ISIMIP3a
  citation: "Lange et al. (2022). ISIMIP3a atmospheric climate input data. ISIMIP Repository"
  url: 10.48364/ISIMIP.982724
  license: CC0-1.0
isimip3b:
  name: ISIMIP3b
  citation: "Lange and Büchner (2021). ISIMIP3b bias-adjusted atmospheric climate input data. ISIMIP Repository"
  url: 10.48364/ISIMIP.842396
  license: CC0-1.0
cmip6:
  name: CMIP6
  citation: "Eyring et al. (2016). Overview of the Coupled Model Intercomparison Project Phase 6 (CMIP6) experimental design and organization. Geosci. Model Dev. 9, 1937-1958"
  url: 10.5194/gmd-9-1937-2016
  license: the CMIP6 terms of use, and each modelling group's Creative Commons licence
  attribution: >-
    We acknowledge the World Climate Research Programme, which, through its Working Group on Coupled Modelling,
    coordinated and promoted CMIP6. We thank the climate modeling groups for producing and making available their
    model output, the Earth System Grid Federation (ESGF) for archiving the data and providing access, and the
    multiple funding agencies who support CMIP6 and ESGF.
chirps:
  name: CHIRPS
  citation: "Funk et al. (2015). The climate hazards infrared precipitation with stations: a new environmental record for monitoring extremes. Sci. Data 2, 150066"
  url: 10.1038/sdata.2015.66
daymet:
  name: Daymet
  citation: "Thornton et al. (2021). Gridded daily weather data for North America with comprehensive uncertainty quantification. Sci. Data 8, 190"
  url: 10.1038/s41597-021-00973-0
maurer:
  name: Maurer
  citation: "Maurer et al. (2002). A long-term hydrologically based dataset of land surface fluxes and states for the conterminous United States. J. Climate 15"
  url: 10.1175/1520-0442(2002)015<3237:ALTHBD>2.0.CO;2
e-obs:
  name: E-OBS
  citation: "Cornes et al. (2018). An ensemble version of the E-OBS temperature and precipitation data sets. J. Geophys. Res. Atmos. 123"
  url: 10.1029/2017JD028200
  license: for non-commercial research and education
  attribution: We acknowledge the E-OBS dataset and the data providers in the ECA&D project (https://www.ecad.eu).
ghcn-daily:
  name: GHCN-Daily
  citation: "Menne et al. (2012). An overview of the Global Historical Climatology Network-Daily database. J. Atmos. Oceanic Technol. 29, 897-910"
  url: 10.1175/JTECH-D-11-00103.1

# Land and ice
copernicus-dem-30:
  name: Copernicus DEM GLO-30
  citation: &dem "European Space Agency (2022). Copernicus DEM"
  url: 10.5270/ESA-c5d3d65
  license: the licence for Copernicus WorldDEM-30
  attribution: >-
    Produced using Copernicus WorldDEM-30 © DLR e.V. 2010-2014 and © Airbus Defence and Space GmbH 2014-2018 provided
    under COPERNICUS by the European Union and ESA; all rights reserved. The organisations in charge of the Copernicus
    programme by law or by delegation do not incur any liability for any use of the Copernicus WorldDEM-30.
copernicus-dem-90:
  name: Copernicus DEM GLO-90
  citation: *dem
  url: 10.5270/ESA-c5d3d65
  license: the licence for Copernicus WorldDEM-90
  attribution: >-
    Produced using Copernicus WorldDEM™-90 © DLR e.V. 2010-2014 and © Airbus Defence and Space GmbH 2014-2018 provided
    under COPERNICUS by the European Union and ESA; all rights reserved. The organisations in charge of the Copernicus
    programme by law or by delegation do not incur any liability for any use of the Copernicus WorldDEM™-90.
srtm:
  name: SRTM
  citation: "Farr et al. (2007). The Shuttle Radar Topography Mission. Rev. Geophys. 45, RG2004"
  url: 10.1029/2005RG000183
  license: &us US government work
hydrosheds:
  name: HydroSHEDS
  citation: "Lehner et al. (2008). New global hydrography derived from spaceborne elevation data. Eos 89, 93-94"
  url: 10.1029/2008EO100001
  license: the HydroSHEDS licence agreement
hydrobasins:
  name: HydroBASINS
  citation: "Lehner and Grill (2013). Global river hydrography and network routing: baseline data and new approaches to study the world's large river systems. Hydrol. Process. 27, 2171-2186"
  url: 10.1002/hyp.9740
  license: the HydroSHEDS licence agreement
worldcover:
  name: ESA WorldCover
  citation: "Zanaga et al. (2022). ESA WorldCover 10 m 2021 v200"
  url: 10.5281/zenodo.7254221
  license: CC-BY-4.0
  attribution: © ESA WorldCover project 2021 / Contains modified Copernicus Sentinel data (2021) processed by ESA WorldCover consortium.
rgi-5:
  name: Randolph Glacier Inventory 5.0
  citation: "RGI Consortium (2015). Randolph Glacier Inventory: a dataset of global glacier outlines, version 5"
  url: https://www.glims.org/RGI
rgi-6:
  name: Randolph Glacier Inventory 6.0
  citation: "RGI Consortium (2017). Randolph Glacier Inventory: a dataset of global glacier outlines, version 6. NSIDC"
  url: 10.7265/4m1f-gd79
  license: CC-BY-4.0
rgi-7:
  name: Randolph Glacier Inventory 7.0
  citation: "RGI 7.0 Consortium (2023). Randolph Glacier Inventory: a dataset of global glacier outlines, version 7.0. NSIDC"
  url: 10.5067/f6jmovy5navz
  license: CC-BY-4.0
zemp-2019:
  name: regional glacier mass balances
  citation: "Zemp et al. (2019). Global glacier mass changes and their contributions to sea-level rise from 1961 to 2016. Nature 568, 382-386"
  url: 10.1038/s41586-019-1071-0
farinotti-2015:
  name: glacier mass loss of the Tien Shan
  citation: "Farinotti et al. (2015). Substantial glacier mass loss in the Tien Shan over the past 50 years. Nat. Geosci. 8, 716-722"
  url: 10.1038/ngeo2513

# Gauges
grdc:
  name: GRDC
  citation: The Global Runoff Data Centre, 56068 Koblenz, Germany
  url: https://grdc.bafg.de
  license: GRDC's data policy, which forbids passing the records on
usgs:
  name: USGS
  citation: "U.S. Geological Survey. USGS Water Data for the Nation: National Water Information System database"
  url: 10.5066/F7P55KJN
  license: *us
eccc:
  name: Water Survey of Canada
  citation: "Environment and Climate Change Canada. Historical hydrometric data (HYDAT)"
  url: https://wateroffice.ec.gc.ca
  license: OGL-Canada-2.0
  attribution: "Data Source: Environment and Climate Change Canada. Contains information licensed under the Open Government Licence – Canada."
hubeau:
  name: Hub'Eau
  citation: "Eaufrance. Hub'Eau, API Hydrométrie: data of the Service Central Vigicrues and the stations' operators"
  url: https://hubeau.eaufrance.fr/page/api-hydrometrie
  license: etalab-2.0
ea:
  name: Environment Agency
  citation: Environment Agency. Hydrology API
  url: https://environment.data.gov.uk/hydrology/doc/reference
  license: OGL-UK-3.0
  attribution: &ogl Contains public sector information licensed under the Open Government Licence v3.0.

# Collections of basins
caravan:
  name: Caravan
  citation: "Kratzert et al. (2023). Caravan: a global community dataset for large-sample hydrology. Sci. Data 10, 61"
  url: 10.1038/s41597-023-01975-w
  license: CC-BY-4.0
camels-us:
  name: CAMELS-US
  citation: "Newman et al. (2015). Development of a large-sample watershed-scale hydrometeorological data set for the contiguous USA. Hydrol. Earth Syst. Sci. 19, 209-223"
  url: 10.5194/hess-19-209-2015
camels-us-attributes:
  name: CAMELS-US attributes
  citation: "Addor et al. (2017). The CAMELS data set: catchment attributes and meteorology for large-sample studies. Hydrol. Earth Syst. Sci. 21, 5293-5313"
  url: 10.5194/hess-21-5293-2017
camels-ch:
  name: CAMELS-CH
  citation: "Höge et al. (2023). CAMELS-CH: hydro-meteorological time series and landscape attributes for 331 catchments in hydrologic Switzerland. Earth Syst. Sci. Data 15, 5755-5784"
  url: 10.5194/essd-15-5755-2023
  license: CC-BY-4.0
camels-gb:
  name: CAMELS-GB
  citation: "Coxon et al. (2020). CAMELS-GB: hydrometeorological time series and landscape attributes for 671 catchments in Great Britain. Earth Syst. Sci. Data 12, 2459-2483"
  url: 10.5194/essd-12-2459-2020
  license: OGL-UK-3.0
  attribution: *ogl
camels-aus:
  name: CAMELS-AUS
  citation: "Fowler et al. (2021). CAMELS-AUS: hydrometeorological time series and landscape attributes for 222 catchments in Australia. Earth Syst. Sci. Data 13, 3847-3867"
  url: 10.5194/essd-13-3847-2021
camels-br:
  name: CAMELS-BR
  citation: "Chagas et al. (2020). CAMELS-BR: hydrometeorological time series and landscape attributes for 897 catchments in Brazil. Earth Syst. Sci. Data 12, 2075-2096"
  url: 10.5194/essd-12-2075-2020
camels-cl:
  name: CAMELS-CL
  citation: "Alvarez-Garreton et al. (2018). The CAMELS-CL dataset: catchment attributes and meteorology for large sample studies, Chile dataset. Hydrol. Earth Syst. Sci. 22, 5817-5846"
  url: 10.5194/hess-22-5817-2018
hysets:
  name: HYSETS
  citation: "Arsenault et al. (2020). A comprehensive, multisource database for hydrometeorological modeling of 14,425 North American watersheds. Sci. Data 7, 243"
  url: 10.1038/s41597-020-00583-2
mopex:
  name: MOPEX
  citation: "Duan et al. (2006). Model Parameter Estimation Experiment (MOPEX): an overview of science strategy and major results from the second and third workshops. J. Hydrol. 320, 3-17"
  url: 10.1016/j.jhydrol.2005.07.031
  license: *us

# Methods
hbv:
  name: HBV
  citation: "Seibert and Vis (2012). Teaching hydrological modeling with a user-friendly catchment-runoff-model software package. Hydrol. Earth Syst. Sci. 16, 3315-3325"
  url: 10.5194/hess-16-3315-2012
swat:
  name: SWAT
  citation: "Arnold et al. (1998). Large area hydrologic modeling and assessment, part I: model development. J. Am. Water Resour. Assoc. 34, 73-89"
  url: 10.1111/j.1752-1688.1998.tb05961.x
oudin:
  name: Oudin's formula
  citation: "Oudin et al. (2005). Which potential evapotranspiration input for a lumped rainfall-runoff model? Part 2. J. Hydrol. 303, 290-306"
  url: 10.1016/j.jhydrol.2004.08.026
penman-monteith:
  name: the FAO Penman-Monteith equation
  citation: "Allen et al. (1998). Crop evapotranspiration. FAO Irrigation and Drainage Paper 56"
  url: https://www.fao.org/4/x0490e/x0490e00.htm
