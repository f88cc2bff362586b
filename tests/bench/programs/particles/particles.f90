! SPDX-License-Identifier: GPL-2.0-only
! Each mode shares one kind of Fortran data falsely. It prints its rate, and fails if a count is lost.
program particles
  use omp_lib
  use tallies
  implicit none
  type(walker_t), allocatable :: walkers(:)
  type(detector_t), volatile :: detector
  type(track_t), volatile :: tracks(2 * nthreads)
  integer(8), allocatable :: moments(:, :)
  integer(8) :: done, counted, born, lost, split
  character(16) :: mode, text
  real(8) :: seconds, finish
  integer :: me, i, which

  call get_command_argument(1, mode)
  call get_environment_variable('RUN_S', text)
  read (text, *) seconds
  which = findloc([character(16) :: 'traffic', 'tallied', 'fates', 'spectrum', 'walkers', 'dose', &
                   'moments', 'tracks', 'locals'], mode, 1)
  allocate (spectrum(nthreads, nbins), walkers(nthreads), detector%dose(3, nthreads), moments(5, nthreads))
  do i = 1, size(tracks)
    allocate (tracks(i)%cells(2))
    tracks(i)%cells = 0
  end do
  spectrum = 0
  detector%dose = 0
  moments = 0
  born = 0
  lost = 0
  split = 0
  done = 0
  finish = omp_get_wtime() + seconds

  !$omp parallel num_threads(nthreads) private(me, i) firstprivate(which, finish) shared(born, lost) reduction(+:done)
  me = omp_get_thread_num() + 1
  do while (omp_get_wtime() < finish)
    select case (which)
    case (1)
      do i = 1, batch
        if (me == 1) then
          !$omp atomic
          traffic%sent = traffic%sent + 1
        else
          !$omp atomic
          traffic%received = traffic%received + 1
        end if
      end do
    case (2)
      do i = 1, batch
        !$omp atomic
        tallied(me - 1) = tallied(me - 1) + 1
      end do
    case (3)
      do i = 1, batch
        ! Of three variables, the middle one shares a line with another wherever they are put.
        if (me == 1 .and. mod(i, 2) == 0) absorbed = absorbed + 1
        if (me == 1 .and. mod(i, 2) == 1) scattered = scattered + 1
        if (me == 2) escaped = escaped + 1
      end do
    case (4)
      do i = 1, batch
        spectrum(me, mod(i * 7, nbins) + 1) = spectrum(me, mod(i * 7, nbins) + 1) + 1
      end do
    case (5)
      do i = 1, batch
        call walkers(me)%advance()
      end do
    case (6)
      do i = 1, batch
        detector%dose(mod(i, 3) + 1, me) = detector%dose(mod(i, 3) + 1, me) + 1
      end do
    case (7)
      call add_moments(moments, me)
    case (8)
      do i = 1, batch
        tracks(me + 2 * mod(i, 2))%cells(1) = tracks(me + 2 * mod(i, 2))%cells(1) + 1
      end do
    case (9)
      do i = 1, batch
        if (me == 1 .and. mod(i, 2) == 0) then
          !$omp atomic
          born = born + 1
        else if (me == 1) then
          !$omp atomic
          split = split + 1
        else
          !$omp atomic
          lost = lost + 1
        end if
      end do
    end select
    done = done + batch
  end do
  !$omp end parallel

  counted = traffic%sent + traffic%received + sum(tallied) + absorbed + escaped + sum(sum(spectrum, dim=1)) + sum(walkers%steps)
  counted = counted + sum(detector%dose) + sum(moments) + born + lost + split + scattered
  do i = 1, size(tracks)
    counted = counted + sum(tracks(i)%cells)
  end do
  if (counted /= done) error stop 'counts were lost'
  if (any(shape(spectrum) /= [nthreads, nbins]) .or. size(tallied) /= nthreads) error stop 'a shape has changed'
  if (size(detector%dose, 1) /= 3 .or. size(moments) /= 5 * nthreads) error stop 'a size has changed'
  print '(i0)', int(done / seconds, 8)
end program
