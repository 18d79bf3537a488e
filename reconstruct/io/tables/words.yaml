# The words by which tables are read. Letter case, accents and punctuation do not count.
quantities:
  discharge: q qobs flow streamflow runoff dischargevol obsrunoff 00060 qmj qmnj abfluss durchfluss débit debiet
    afvoer caudal vazão portata przepływ průtok prietok pretok protok vízhozam vannføring vattenföring virtaama
    rennsli debi расход 流量 유량
  stage: h w level waterlevel gageheight gaugeheight 00065 hixnj hixm wasserstand waterstand niveau hauteur nivel
    altura cota livello vodostaj vannstand vattenstånd vedenkorkeus уровень 水位 수위
  pr: p pobs prcp prec precip precipitation rain rainfall tp totalprecipitation rr prectotcorr niederschlag
    précipitations pluie precipitación lluvia precipitação chuva precipitazione pioggia neerslag nedbør
    nederbördsmängd opad осадки 雨量 降水量
  tas: t t2m temp temperature tmean tavg tg 2mtemperature temperatur lufttemperatur temperatura температура 気温 气温
  tasmin: tmin tn
  tasmax: tmax tx
  pet: eto et0 petsim etp
  water_temperature: wt watertemperature wassertemperatur 00010 水温

parts:
  year: year yr yyyy jahr année año agno anno jaar år rok vuosi год 年 년
  month: month mon mnth mo mm monat mois mes mese maand månad måned miesiąc месяц 月 월
  day: day dy dd tag jour día giorno dag dzień день число 日 일
  third: dekad decade dekade декада
  doy: doy dayofyear yday jday jd julian julianday jourjulien ordinal daynum
  hour: hour hr hh time hhmm zeit uhrzeit heure hora ora tijd tid 時 时

headings:
  date: date datetime datum fecha дата 日期 timestamp validtime time dates yearmonth yyyymmdd yyyymm day month
    aaaammjj messdatum zeitstempel tidspunkt representativtdygn dateobselab tsddate 年月日
  # The likeliest first.
  id: basin basinid gaugeid grdcno id stationid siteno siteid catchmentid code gageid stationcode stationno
    stationnumber monitoringlocationid stationsnummer codestation codesite codigoestacion estacaocodigo indroea
    gauge gage station site catchment
  units: units unit unitofmeasure uom unitname unitsymbol tsunitname tsunitsymbol einheit parametereinheit unité
    unidad unidade unità enhet единица единицаизмерения 单位 単位
  value: value val wert messwert valeur valor valore waarde verdi värde
  mean: mean average avg mittel mittelwert tagesmittel tagesmittelwert moyenne moyen media medio
  # These may stand beside a quantity's name, and leave its meaning as it is.
  plain: daily monthly total amount air river obs observed gauged 2m dygn journalier diario diaria
  min: min minimum minima
  max: max maximum maxima
  flag: f flag flags status statut quality qualification qualifier qcode qc symbol méthode continuité interpolation
    korrigert kontrollert

cells:
  gap: na nan null none nd m missing nodata novalue gap inf infinity nv value div0 ref ice eqp ssn dis rat bkw mnt
    fld pr tst lücke fehlt fehlwert ausfall keinedaten keinwert kw lacune manquant manque mq sd sindato sindatos
    falta falha semdados mancante ontbreekt mangler saknas puuttuu brak brakdanych chybí нет нетданных пропуск 欠測
    缺测 결측 閉局 未登録 luecke ka keineangabe eis glace hielo wert notavailable missingvalue manquante ausente hiányzik
  zero: dry zfl noflow trocken sec àsec seco seca asciutto droog прсх 河干 trace traces t tr spur ip

months:
  - january januar jänner janvier enero janeiro gennaio januari январь января i
  - february februar février febrero fevereiro febbraio februari февраль февраля ii
  - march märz mrz mars marzo março maart mrt март марта iii
  - april avril abril aprile апрель апреля iv
  - may mai mayo maio maggio mei maj май мая v
  - june juni juin junio junho giugno июнь июня vi
  - july juli juillet julio julho luglio июль июля vii
  - august août agosto augustus augusti август августа viii
  - september septembre septiembre setembro settembre сентябрь сентября ix
  - october oktober octobre octubre outubro ottobre октябрь октября x
  - november novembre noviembre novembro ноябрь ноября xi
  - december dezember décembre diciembre dezembro dicembre декабрь декабря xii

# Headings that leave their units to the provider's manual. `known_by` is searched for in the joined names.
providers:
  - provider: Caravan
    id_in_file_name: true
    known_by: total_precipitation_sum|temperature_2m_mean
    columns: {discharge: streamflow mm/day, pr: total_precipitation_sum mm/day, ps: surface_pressure_mean kPa,
      tas: temperature_2m_mean degC, tasmin: temperature_2m_min degC, tasmax: temperature_2m_max degC,
      pet: potential_evaporation_sum_FAO_PENMAN_MONTEITH mm/day}
  - provider: CAMELS-GB
    known_by: discharge_spec discharge_vol(?= |$)
    columns: {discharge: discharge_vol m3/s, pr: precipitation mm/day, tas: temperature degC, pet: pet mm/day}
  - provider: CAMELS-DE
    known_by: discharge_vol_obs
    columns: {discharge: discharge_vol_obs m3/s, pr: precipitation_mean mm/day, tas: temperature_mean degC,
      tasmin: temperature_min degC, tasmax: temperature_max degC}
  - provider: CAMELS-FR
    known_by: tsd_date
    columns: {discharge: tsd_q_l l/s, pr: tsd_prec mm/day, tas: tsd_temp degC, tasmin: tsd_temp_min degC,
      tasmax: tsd_temp_max degC, pet: tsd_pet_pm mm/day}
  - provider: CAMELS-SE
    known_by: Qobs_m3s Qobs_mm Pobs_mm Tobs_C
    columns: {discharge: Qobs_m3s m3/s, tas: Tobs_C degC}
  - provider: LamaH
    known_by: YYYY MM DD (qobs (ckhs|qc_flag)|DOY 2m_temp_max)
    columns: {discharge: qobs m3/s, pr: prec mm/day, tas: 2m_temp_mean degC, tasmin: 2m_temp_min degC,
      tasmax: 2m_temp_max degC}
  - provider: DWD
    known_by: STATIONS_ID MESS_DATUM
    columns: {pr: RSK mm, tas: TMK degC, tasmin: TNK degC, tasmax: TXK degC}
  - provider: Water Survey of Canada
    known_by: ID PARAM .*SYM
    columns: {discharge: Value m3/s}
    where: {PARAM: "1"}
  - {provider: Water Survey of Canada, known_by: DISCHARGE_SYMBOL_EN, columns: {discharge: DISCHARGE m3/s}}
  - {provider: Water Survey of Canada, known_by: Value/Valeur Symbol/, columns: {discharge: Value/Valeur m3/s}}
  - {provider: Hub'Eau, known_by: grandeur_hydro_elab, columns: {discharge: resultat_obs_elab l/s}}
  - {provider: Environment Agency, known_by: measure .*completeness, columns: {discharge: value m3/s, pr: value mm}}
  - {provider: CEDEX, known_by: indroea fecha, columns: {discharge: caudal m3/s}}
  - provider: ANA
    known_by: EstacaoCodigo NivelConsistencia
    columns: {discharge: Vazao m3/s, pr: Chuva mm}
    date_format: "%d/%m/%Y"
    revision: NivelConsistencia
  - {provider: USGS, known_by: monitoring_location_id}
  - {provider: CAMELS-CH, known_by: 'discharge_vol\(m3/s\) discharge_spec'}
